"""One cluster that 0.1.0 rendered, through the changes, rotations and accidents of its life."""
