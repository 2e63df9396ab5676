"""Training the default method. Only this package imports PyTorch."""
