"""Features of play, episode returns, and the statistics that are reported from them."""
