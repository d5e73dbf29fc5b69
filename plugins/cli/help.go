package cli

import (
	"io"
	"strings"

	ucli "github.com/urfave/cli/v2"
)

// ownWords replaces what Benthos's help says of itself and gives no option to change.
var ownWords = strings.NewReplacer(
	"A stream processor for mundane tasks - https://benthos.dev/docs", "Upserts Kafka microbatches into Apache Hudi tables",
	"hudi-connect create kafka//file", "hudi-connect create kafka//hudi",
	"a hudi-connect mapping", "a Bloblang mapping",
)

func init() {
	printHelp := ucli.HelpPrinter
	ucli.HelpPrinter = func(w io.Writer, template string, data any) {
		var text strings.Builder
		printHelp(&text, template, data)
		_, _ = ownWords.WriteString(w, text.String()) // the hook has no way to fail
	}
}
