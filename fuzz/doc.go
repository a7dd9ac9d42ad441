// Package fuzz generates scenarios, and shrinks those that fail.
//
// [Scenarios] is a rapid generator of whole scenarios that a correct system
// gets through, so any finding in one is a bug. Use it in a property of your own:
//
//	rapid.Check(t, func(t *rapid.T) {
//		result, err := scenarios.Run(fuzz.Scenarios().Draw(t, "scenario"), options)
//		if err != nil || !result.AsExpected {
//			t.Fatal(err, result.Surprises)
//		}
//	})
//
// Package campaign runs many of them, outside a test.
package fuzz
