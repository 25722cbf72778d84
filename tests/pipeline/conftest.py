import dagster as dg
import pytest


@pytest.fixture
def run_for_xsim():
    """Execute a job for the simulated airport's partition, in an instance of its own."""

    def run(job, config=None, partitions="airport"):
        instance = dg.DagsterInstance.ephemeral()
        instance.add_dynamic_partitions(partitions, ["XSIM"])
        return job.execute_in_process(config, instance, partition_key="XSIM")

    return run
