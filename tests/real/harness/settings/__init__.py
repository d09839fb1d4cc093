"""Settings files, each shown both to kubekiln and to the program that reads it."""
