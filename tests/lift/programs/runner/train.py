import paddle.fluid as fluid

import net

if __name__ == "__main__":
    exe, main, test, guess, loss = net.programs()
    for _ in range(3):
        exe.run(main, feed=net.FEED)
    fluid.io.save_persistables(exe, "saved", main)
    fluid.save(main, "state")
    print("%.7f" % exe.run(test, feed=net.FEED, fetch_list=[loss])[0])
