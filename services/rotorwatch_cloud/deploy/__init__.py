"""`rotorwatch deploy`: the certificate authority, enrolment, and the edges' containers."""
