"""Effects as three.js modules."""
