"""What a trained model leans on, and where it errs."""
