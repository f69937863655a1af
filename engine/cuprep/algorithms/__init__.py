"""Numerical methods that several areas share."""
