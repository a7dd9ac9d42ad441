// Package campaign runs generated scenarios for as long as it is asked to, and
// keeps what fails.
//
// [Run] numbers its runs from 1. A run's scenario depends only on the build, the
// campaign's seed and that number, and runs are counted in order, whichever worker
// finishes first. So a campaign is resumed from one number, a [Shard] needs no
// coordination, and [Merge] gives what one machine would have found.
//
// Runs that fail alike are one [Finding]. Its scenario is saved at once, and
// replaced when it has been shrunk. Each file is written whole or not at all.
//
// By default the workers are goroutines, which is all that a test needs. For a
// night, make them child processes with [Options.WorkerArgs] and [Work]: a run that
// spins or eats memory is then a finding, and the campaign goes on.
package campaign
