package stage;

import java.util.Collections;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.ZooDefs;
import org.apache.zookeeper.ZooKeeper;
import org.apache.zookeeper.data.ACL;
import org.apache.zookeeper.data.Id;

class ZooKeeperClient implements World.Client {
    private static final List<ACL> TEAM = Collections.singletonList(new ACL(ZooDefs.Perms.ALL, new Id("team", "ops")));

    private final ZooKeeper session;
    private final String node;

    ZooKeeperClient() throws Exception {
        CountDownLatch connected = new CountDownLatch(1);
        session = new ZooKeeper("127.0.0.1:2181", 3_600_000, event -> connected.countDown());
        connected.await();
        session.addAuthInfo("team", "ops".getBytes());
        node = session.create("/job-", new byte[0], TEAM, CreateMode.PERSISTENT_SEQUENTIAL);
    }

    @Override
    public void request(String what) throws Exception {
        switch (what) {
            case "set":
                session.setData(node, new byte[200], -1);
                break;
            case "get":
                session.getData(node, true, null);
                break;
            case "create":
                session.create(node + "/run-", new byte[16_000], TEAM, CreateMode.PERSISTENT_SEQUENTIAL);
                break;
            default:
                throw new IllegalArgumentException(what);
        }
    }
}
