"""Planning a system from a pilot: enrolment, template size and very large galleries."""
