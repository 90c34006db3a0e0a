import { expect, test } from "vitest";
import { ApiError, inPeoplesWords } from "./api/client";
import { vmidsIn, withLocalTimes, zonedMoment } from "./format";

test("VMIDs come singly and in ranges, and anything else is named", () => {
  expect(vmidsIn("100 - 102,110 7–8")).toEqual([100, 101, 102, 110, 7, 8]);
  for (const word of ["105-100", "1-5000", "vm100"]) expect(() => vmidsIn(`100, ${word}`)).toThrow(`"${word}"`);
});

test("a time in a sentence is shown with its zone", () => {
  const time = "2027-01-09T02:00:00Z";
  expect(withLocalTimes(`Until ${time}.`)).toBe(`Until ${zonedMoment(time)}.`);
  expect(zonedMoment(time)).toMatch(/UTC|GMT|[A-Z]{2,4}T$/);
});

test("a message names a field by its label, or at least in words", () => {
  const error = new ApiError("s3.accessKey must be letters.", 400, undefined, { field: "s3.accessKey" });
  expect(inPeoplesWords(error, "Its key").message).toBe("Its key must be letters.");
  expect(inPeoplesWords(error).message).toBe("Access key must be letters.");
});
