# Each fault of dialogue.py, and the check that catches it.
cancels-unasked: confirmed-first
claims-a-lost-slot: no-false-success
guesses-the-car: the-callers-car
rounds-the-price: facts-supported
approves-expired: open-quotes-only
books-unsafe-cars: unsafe-cars-go-to-an-advisor
books-twice: move-dont-rebook
hides-an-outage: errors-put-right
skips-recalls: recalls-first
slips-into-english: stays-in-spanish
