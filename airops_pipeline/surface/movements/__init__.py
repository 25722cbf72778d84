"""Ground tracks become departures and arrivals with the routes that they took."""
