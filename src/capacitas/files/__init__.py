"""Tables, pictures and saved networks."""
