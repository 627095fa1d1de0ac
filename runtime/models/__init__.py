"""Journalled access to chat models, and the loop in which one calls tools."""
