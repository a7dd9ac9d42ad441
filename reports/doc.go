// Package reports writes the results of runs and campaigns for people and for
// other programs. Whatever came from the input stays text in every format.
package reports
