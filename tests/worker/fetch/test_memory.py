import asyncio

from hypothesis import given
from hypothesis import strategies as st

from worker.fetch.memory import Hold, MemoryBudget


@given(st.integers(1, 50), st.lists(st.lists(st.integers(1, 20), max_size=8), min_size=1, max_size=12))
def test_all_downloads_finish_within_the_budget_plus_one_file(limit, downloads):
    budget, used = MemoryBudget(limit), [0]

    async def download(chunks):
        with Hold(budget) as hold:
            for size in chunks:
                await hold.take(size)
                used.append(budget.used)
                await asyncio.sleep(0)
            hold.complete()
            await asyncio.sleep(0)

    async def all_of_them():
        await asyncio.wait_for(asyncio.gather(*map(download, downloads)), 30)

    asyncio.run(all_of_them())
    assert max(used) <= limit + max(map(sum, downloads))
    assert budget.used == 0
