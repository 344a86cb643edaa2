"""The forms that `playground()` and `client_form()` show."""
