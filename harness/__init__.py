"""Throwaway database servers and their own clients, for the tests and the benchmark."""
