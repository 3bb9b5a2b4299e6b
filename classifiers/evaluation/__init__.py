"""Measuring skin methods against masks, and chains against labelled folders."""
