"""Generates the admission policy under which an author can place no more than their own rights reach."""
