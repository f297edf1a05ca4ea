"""What the rules about messages and values share."""
