"""Magnum's real conductor with a rendered driver, real Heat, and fakes of all else."""

from harness.magnum.conductor import PREFIX, Conductor, Driver, install_driver

__all__ = ["PREFIX", "Conductor", "Driver", "install_driver"]
