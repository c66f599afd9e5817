"""What an attack's author needs: the base classes, the ε-ball, losses and filters."""
