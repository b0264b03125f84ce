"""What every part shares: errors, validated descriptions, and the shapes of theories and trials."""
