"""`hetev.demo`, and the small invented hospital that it runs on."""
