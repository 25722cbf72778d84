load_from:
  - python_module:
      module_name: airops_pipeline.definitions
      location_name: airops
