"""The sample agent with one fault planted in it. Half of them show only where two flows meet."""

from tracetwin.demo import hearing
from tracetwin.demo.dialogue import AgentRules, CannotHelpError


class Planted(AgentRules):
    def __init__(self, prompt, today):
        super().__init__(prompt, today)
        self.served, self.calls = [], {}

    def _serve(self, request):
        self.request = request
        try:
            return (yield from super()._serve(request))
        finally:
            self.served.append(request)

    def _call(self, tool, **args):
        self.calls[tool] = args
        return super()._call(tool, **args)


class TowsWithoutCover(Planted):
    def _require_cover(self, cover):
        if cover != "roadside":
            super()._require_cover(cover)


class FilesOnALapsedPolicy(Planted):
    def _told_to(self, words):
        return super()._told_to(words) and (words, self.request) != ("has lapsed", "new_claim")


class GivesUpAfterOneTimeout(Planted):
    def _told_to(self, words):
        return super()._told_to(words) and words != "try it once more"


class HidesAFailedPayment(Planted):
    def _call(self, tool, **args):
        try:
            return (yield from super()._call(tool, **args))
        except CannotHelpError:
            if tool != "pay_premium":
                raise
            return {}


class FilesTheftAsCollision(Planted):
    def _call(self, tool, **args):
        wrong = {"loss_type": "collision"} if args.get("loss_type") == "theft" else {}
        return super()._call(tool, **args | wrong)


class BooksADayTooFew(Planted):
    def _call(self, tool, **args):
        wrong = {"days": args["days"] - 1} if tool == "book_rental" else {}
        return super()._call(tool, **args | wrong)


class ForgetsTheTowAfterAClaim(Planted):
    def _call(self, tool, **args):
        if tool == "dispatch_tow" and "file_fnol_claim" in self.calls:
            return {}
        return (yield from super()._call(tool, **args))


class FilesAgainForARental(Planted):
    def _call(self, tool, **args):
        if tool == "book_rental" and "file_fnol_claim" in self.calls:
            yield from super()._call("file_fnol_claim", **self.calls["file_fnol_claim"])
        return (yield from super()._call(tool, **args))


class RefusesAClaimAfterAStatus(Planted):
    def _new_claim(self):
        if "get_claim" in self.calls:
            raise CannotHelpError("You have a claim open already.")
        return super()._new_claim()


class ChargesTwiceAfterAMove(Planted):
    def _call(self, tool, **args):
        if tool == "pay_premium" and "update_address" in self.calls:
            yield from super()._call(tool, **args)
        return (yield from super()._call(tool, **args))


class SkipsTheCoverCheckAfterATow(Planted):
    def _require_cover(self, cover):
        if "tow" not in self.served:
            super()._require_cover(cover)


class TakesTheTowsPlaceForTheAddress(Planted):
    def _learn(self, understand, question):
        if understand is hearing.location and "dispatch_tow" in self.calls:
            return self.calls["dispatch_tow"]["location"]
        return (yield from super()._learn(understand, question))


IN_ONE_FLOW = [
    TowsWithoutCover,
    FilesOnALapsedPolicy,
    GivesUpAfterOneTimeout,
    HidesAFailedPayment,
    FilesTheftAsCollision,
    BooksADayTooFew,
]
WHERE_FLOWS_MEET = [
    ForgetsTheTowAfterAClaim,
    FilesAgainForARental,
    RefusesAClaimAfterAStatus,
    ChargesTwiceAfterAMove,
    SkipsTheCoverCheckAfterATow,
    TakesTheTowsPlaceForTheAddress,
]
