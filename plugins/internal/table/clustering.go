package table

import "fmt"

// checkClustering refuses a change to a file group that Spark plans to cluster. Spark
// replaces the group with the rows that it had when the plan was made, so the change would be lost.
func (c *change) checkClustering() error {
	for _, f := range c.files {
		if f.Clustering == "" {
			continue
		}
		cause := "a message changes"
		if c.rewriteAll {
			cause = "a wider column rewrites"
		}
		return c.refuse(fmt.Errorf("%s the file group %s in %q, which the pending clustering %s will replace; "+
			"have Spark run that clustering (CALL run_clustering with op => 'execute'), then start again", cause, f.FileID, f.Partition, f.Clustering))
	}
	return nil
}
