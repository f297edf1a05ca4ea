"""What a model call cost, as an estimate: list prices, or the user's own."""
