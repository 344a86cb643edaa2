"""Starts and stops the servers of lessons 10 to 12. The code that they serve is in the lessons."""
