"""What is declared, what is granted, and what is waiting for the owner."""
