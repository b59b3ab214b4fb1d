"""Lasting conversations between apps and the agent. Each app has its own sessions, and the owner sees all."""
