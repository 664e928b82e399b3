import paddle.fluid as fluid

import net

if __name__ == "__main__":
    exe, main, test, guess, loss = net.programs()
    assert "adam" in [op.type for op in main.global_block().ops]
    fluid.io.load_persistables(exe, "saved", main)
    fluid.load(main, "state")
    print(exe.run(test, feed=net.FEED, fetch_list=[loss])[0][0])
