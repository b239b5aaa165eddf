"""What the model can call. Tools state their effects and never decide whether they may run."""
