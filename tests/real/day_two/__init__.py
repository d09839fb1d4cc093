"""One cluster of the last release, through the changes, rotations and accidents of its life."""
