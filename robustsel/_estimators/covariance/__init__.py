"""Sample moments, and the elementary estimators."""
