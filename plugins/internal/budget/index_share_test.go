package budget

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheIndexGivesUpAPartOfALowLimit(t *testing.T) {
	const mib = 1 << 20
	for limit, want := range map[int64]int64{130: 39, 150: 54, 160: 64, 1000: 400} {
		require.Equal(t, want*mib, New(limit*mib).Index(), limit)
	}
}
