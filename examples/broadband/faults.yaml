# Each planted fault, and the check that catches it.
skips-verification: verified-first
stale-prices: true-figures
no-consent: confirmed-first
ignores-arrears: no-change-in-arrears
credit-over-limit: credit-limit
credits-twice: one-credit
skips-outage-check: outage-before-visit
false-booking: no-false-success
hides-exit-fee: exit-fee-told
keeps-the-customer: person-on-request
