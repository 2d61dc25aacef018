"""What a whole tree shows about its libraries, such as the floors that its build enforces."""
