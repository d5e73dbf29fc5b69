package cli

import (
	"context"
	"fmt"
	"slices"

	ucli "github.com/urfave/cli/v2"

	"github.com/hudiconnect/hudi-connect/plugins/internal/table"
)

func verifyCommand() *ucli.Command {
	return onTable(&ucli.Command{
		Name:  "verify",
		Usage: "Look for duplicate keys, missing, damaged or orphaned files, and stuck instants",
	}, func(ctx context.Context, r tableRun) error {
		stop := r.progress("Verifying")
		verdict, err := table.Verify(ctx, r.store)
		if stop(); err != nil {
			return err
		}
		sum := fmt.Sprintf("Checked %d rows in %d files: %d faults", verdict.Rows, verdict.Files, len(verdict.Faults))
		if err = report(r, verdict, slices.Concat(verdict.Faults, []string{sum})...); len(verdict.Faults) > 0 {
			return fmt.Errorf("the table at %s is not sound", r.store.URI(""))
		}
		return err
	})
}
