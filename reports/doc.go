// Package reports writes the results of runs and campaigns for people and for
// other programs.
//
// Put runs into [Results], and write them as text, JSON or JUnit, or save a
// folder with all of these and a page that shows the update as a timeline:
//
//	results := &reports.Results{Runs: []*scenarios.Result{run}}
//	err := results.Record(run, scenario, options) // for the timeline
//	...
//	err = results.Save("report")
//
// [Load] opens such folders again, and merges them.
//
// Whatever came from the input stays text in every format, and no format shows
// a Secret's data or the value of an environment variable.
package reports
