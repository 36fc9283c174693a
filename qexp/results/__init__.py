"""Result folders: writing, reading, comparing and reporting on them."""
