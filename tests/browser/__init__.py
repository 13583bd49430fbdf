"""Tests in Chromium, and the harness that they share."""
