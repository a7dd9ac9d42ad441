module github.com/upsim/upsim/sim/guest

go 1.25
