"""Learning how asset returns move together, and drawing scenarios from what was learnt."""
