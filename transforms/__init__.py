"""Computation as plain functions: no engine and no storage, so it runs on a bare machine."""
