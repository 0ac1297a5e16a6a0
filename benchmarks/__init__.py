"""Benchmarks: each stage beside its best peer, in one run. `python -m benchmarks [NAME...]`"""
