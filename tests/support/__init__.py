"""Real repositories, databases and processes for the tests."""
