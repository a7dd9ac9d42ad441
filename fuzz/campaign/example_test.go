package campaign_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/upsim/upsim/fuzz/campaign"
	"github.com/upsim/upsim/scenarios"
)

func ExampleRun() {
	folder, err := os.MkdirTemp("", "campaign")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)

	summary, err := campaign.Run(context.Background(), campaign.Options{
		Run: scenarios.Options{Defects: []string{"no-uncordon"}}, Runs: 1000, First: true, Folder: folder,
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range summary.Findings {
		fmt.Println(finding.Invariant, finding.Shrunk)
	}
	// Output: update-finishes true
}
